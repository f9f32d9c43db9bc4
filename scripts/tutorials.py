"""Follow a tutorial as its reader would, in an empty folder, with the Clearway that this Python has.

    python scripts/tutorials.py docs/tutorials/*.md

A block with `title="NAME"` is saved as that file. A block of `sh` or `python` is run. A block of `text` shows
some of what the block before it printed, and is checked against that. Other blocks are left alone.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def follow(page, folder):
    """Returns the lines that the page shows as output, and that were not printed."""
    printed, missing = "", []
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(text, "utf-8")
        elif language == "python":
            printed = run(["python", "-c", text], folder)
        elif language == "sh":
            lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines())
            printed = "".join(run(words, folder) for words in lines if words)
        elif language == "text":
            shown = (line for line in text.splitlines() if line.strip() != "...")
            missing += [line for line in shown if wording(line) not in wording(printed)]
    return missing


def run(words, folder):
    """Both programs are those of the Python that runs this script."""
    program = {"clearway": [sys.executable, "-m", "clearway"], "python": [sys.executable]}[words[0]]
    done = subprocess.run([*program, *words[1:]], cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr}")
    return done.stderr + done.stdout


def wording(text):
    """Without its figures and spacing, since times and trained agents differ from computer to computer."""
    return re.sub(r"[\d\s.,+\-\u2500-\u257f]+", "", text)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            if missing := follow(Path(name), Path(folder)):
                sys.exit("\n".join([f"{name} shows these lines, which were not printed:", *missing]))
        print(f"{name} works.")
