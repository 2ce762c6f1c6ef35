"""Simple ways to watch sessions. Each runs as `python baselines.py NAME CLAUDE_DIR` until it is ended."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path


def bare_watcher(claude_dir, transcripts):
    """The least that could work: notifications, and once a second a `stat` of each session's two files."""
    from watchdog.events import FileSystemEventHandler
    from watchdog.observers import Observer

    observer = Observer()
    for folder in {claude_dir / "sessions", *(transcript.parent for transcript in transcripts)}:
        observer.schedule(FileSystemEventHandler(), folder)
    observer.start()
    files = [str(path) for path in (*transcripts, *claude_dir.glob("sessions/*.json"))]
    while True:
        for file in files:
            os.stat(file)
        time.sleep(1)


def bare_reader(claude_dir, transcripts):
    """The least that could follow replies: at each notification, decode the records that are new."""
    from watchdog.events import FileModifiedEvent, FileSystemEventHandler
    from watchdog.observers import Observer

    files = {str(transcript): transcript.open("rb") for transcript in transcripts}
    for file in files.values():
        file.seek(0, os.SEEK_END)

    class Reader(FileSystemEventHandler):
        def on_modified(self, event):
            for line in files[event.src_path]:
                with contextlib.suppress(ValueError):  # it is still being written
                    json.loads(line)

    observer = Observer()
    observer.schedule(Reader(), claude_dir / "projects", recursive=True, event_filter=[FileModifiedEvent])
    observer.start()
    observer.join()


def plain_loop(claude_dir, transcripts):
    """Once a second, ask `claude` and read each transcript's last 512 KB."""
    while True:
        began = time.monotonic()
        assert len(json.loads(subprocess.check_output(["claude", "agents", "--json"]))) == len(transcripts)
        for transcript in transcripts:
            with transcript.open("rb") as file:
                file.seek(-512 * 1024, os.SEEK_END)
                newest_first = reversed(file.read().splitlines())
                assert any(b'"usage"' in line and json.loads(line) for line in newest_first)
        time.sleep(max(0, began + 1 - time.monotonic()))


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    globals()[name](Path(folder), list(Path(folder).glob("projects/*/*.jsonl")))
