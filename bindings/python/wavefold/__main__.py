"""The `wavefold` command."""

import signal
import sys

from wavefold import _native


def main() -> int:
    # Python's own handler would hold Ctrl-C back until the command ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
