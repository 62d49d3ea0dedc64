"""Whether translation helps perception on a recording: measures, verdicts and the report."""
