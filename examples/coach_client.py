"""Speaks the studio's coach through espeak-ng. A robot or a chat bot would start the same way.

    KOSUMI_TOKEN=ks_… python coach_client.py --language ja

It follows every game that the token's user plays, and needs only Python's standard library.
"""

import argparse
import http.client
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SILENCE_SECONDS = 60  # The studio sends a comment every 15.
RETRY_SECONDS = 2


def events(address: str, token: str) -> Iterator[dict[str, Any]]:
    """Without end: it connects again if the studio restarts."""
    request = urllib.request.Request(address, headers={"Authorization": f"Bearer {token}"})
    while True:
        try:
            with urllib.request.urlopen(request, timeout=SILENCE_SECONDS) as stream:
                print("Listening.", file=sys.stderr)
                for line in stream:
                    if line.startswith(b"data: "):
                        yield json.loads(line.removeprefix(b"data: "))
        except urllib.error.HTTPError as refusal:
            sys.exit(f"error: {refusal.code} {refusal.read().decode(errors='replace')}")
        except (OSError, http.client.HTTPException) as problem:
            print(f"No connection: {problem}", file=sys.stderr)
        time.sleep(RETRY_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Speak the studio's coach through espeak-ng.")
    parser.add_argument("--url", default="http://127.0.0.1:8019")
    parser.add_argument("--language", default="en", help="en, ja or zh-TW")
    parser.add_argument("--match", type=int, help="follow this game only")
    parser.add_argument("--wav", type=Path, metavar="DIR", help="write sound files here instead")
    options = parser.parse_args()
    if not (token := os.environ.get("KOSUMI_TOKEN")):
        sys.exit("error: set KOSUMI_TOKEN to a token from the studio's Account page")
    if not shutil.which("espeak-ng"):
        sys.exit("error: espeak-ng is not installed")
    query = {"language": options.language} | ({"match": options.match} if options.match else {})
    address = f"{options.url.rstrip('/')}/api/events?{urllib.parse.urlencode(query)}"
    lines = (event for event in events(address, token) if event["type"] == "say")
    for number, line in enumerate(lines, 1):
        command = ["espeak-ng", "-v", line["voice"], "--stdin"]
        if options.wav:
            options.wav.mkdir(parents=True, exist_ok=True)
            command += ["-w", str(options.wav / f"{number}.wav")]
        subprocess.run(command, input=line["text"].encode(), check=False)
        print(line["text"], flush=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
