"""People's labels on outputs: reading them, finding their cases, and correcting a pass rate."""
