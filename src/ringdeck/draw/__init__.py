"""This package turns faces into pixels."""
