"""Reads Claude Code: its sessions, transcripts, switches and status line."""
