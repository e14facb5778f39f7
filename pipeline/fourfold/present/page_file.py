"""The file of a web page. It stands apart from the pages so that checking it imports no charts."""

import os
import re
from pathlib import Path

from fourfold.disk.open_files import first_bytes
from fourfold.disk.outputs import Output, local_path
from fourfold.job import Location

PAGE_START = re.compile(rb"<!doctype html>.*?<title>[^<]* \xc2\xb7 fourfold</title>", re.DOTALL)
START_BYTES = 100_000


def page_output(location: Location) -> Output:
    return Output(os.fspath(location), "page", [local_path(location, "--html")], is_page)


def is_page(path: Path) -> bool:
    return bool(PAGE_START.match(first_bytes(path, START_BYTES)))
