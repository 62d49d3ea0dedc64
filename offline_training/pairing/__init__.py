"""From two drives of a route to coarsely aligned pairs."""
