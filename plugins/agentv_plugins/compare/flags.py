"""The options that `agentv compare` and `agentv stats` share."""

from agentv_plugins.toolkit.commands.flags import option, together

grouping = together(
    option(
        *("--group-by", "--by", "group_by"),
        metavar="KEY",
        help="Break the figures down by this key of the tests' metadata.",
    ),
    option(
        *("--cluster-by", "--cluster", "cluster_by"),
        metavar="KEY",
        help="Treat tests that share a value of this metadata key as related.",
    ),
)
