"""DETR (Carion et al., 2020), for prediction with published weights."""
