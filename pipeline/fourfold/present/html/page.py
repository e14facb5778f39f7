"""Fill a template, and put the page in a file or a notebook."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fourfold.errors import counted
from fourfold.job import Location
from fourfold.present.cells import harmless, readable
from fourfold.present.html.words import label, percent, title
from fourfold.present.page_file import page_output


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        counted=counted, harmless=harmless, label=label, percent=percent, readable=readable, titled=title
    )
    return templates


def render(template: str, path: Location | None, **content: object) -> str:
    style, script = ((files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    # The browser runs only the script with this hash, and fetches nothing.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = environment().get_template(template)
    text = page.render(content, style=Markup(style), script=Markup(script), digest=digest)
    if path is not None:
        with page_output(path).replacing() as drafts:
            [draft] = drafts.values()
            draft.write_text(text, "utf-8")
    return text


def embedded(page: str) -> str:
    """A frame with an origin of its own: it shares no style, id or script with the notebook."""
    return environment().get_template("embedded.html").render(page=page)
