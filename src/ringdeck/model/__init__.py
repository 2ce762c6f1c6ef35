"""These frozen values pass between the stages."""
