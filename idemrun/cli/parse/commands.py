"""The table of commands, in the order in which they are listed."""

from idemrun.cli.parse import guarding, operating
from idemrun.cli.parse.batching import BATCH
from idemrun.cli.parse.relaying import MCP
from idemrun.cli.parse.running import CONTAINS, KEY, RUN

COMMANDS = {
    command.name: command
    for command in (RUN, BATCH, *guarding.COMMANDS, MCP, *operating.COMMANDS, KEY, CONTAINS)
}
