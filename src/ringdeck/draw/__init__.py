"""Drawing, which turns faces into pixels."""
