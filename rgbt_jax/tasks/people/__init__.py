"""The ready model: a detector of everyday photographs, given several looks at each camera."""
