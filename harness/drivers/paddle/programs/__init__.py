"""One program for each suite. A module whose name starts with an underscore is shared by several."""
