"""The commands, examples and links of a page of the manual."""

import re
import shlex

from markdown_it import MarkdownIt


def tokens(text, kind):
    blocks = MarkdownIt().enable("table").parse(text)
    every = (each for block in blocks for each in [block, *(block.children or ())])
    return [token for token in every if token.type == kind]


def examples(text, *languages):
    return [token.content for token in tokens(text, "fence") if token.info in languages]


def commands(text):
    """The words after `bench`, of each command in a block of shell or YAML."""
    scripts = "\n".join(examples(text, "", "sh", "bash", "yaml"))
    joined = re.sub(r"\\\n|\n(?= +--)", " ", scripts)
    return [command for line in joined.splitlines() for command in _commands(line)]


def _commands(line):
    if not re.search(r"(?<![\w-])bench ", line):
        return
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, command = True, None
    for word in [*lexer, ";"]:
        if word in ("&&", "||", "|", ";", "&", ">", ">>", "<"):
            yield from filter(None, [command])
            command = None
        elif command is not None:
            command.append(word)
        elif word.rpartition("/")[2] == "bench":
            command = []
        elif word.startswith("bench "):  # quoted, as for sbatch
            yield from _commands(word)


def links(text):
    targets = [token.attrs["href"] for token in tokens(text, "link_open")]
    targets += [token.attrs["src"] for token in tokens(text, "image")]
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(text):
    """As GitHub makes them."""
    blocks = MarkdownIt().parse(text)
    headings = (blocks[n + 1].content for n, b in enumerate(blocks) if b.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
