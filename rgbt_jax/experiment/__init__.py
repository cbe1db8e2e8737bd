"""One whole run: build, pretrain, fine-tune, evaluate."""
