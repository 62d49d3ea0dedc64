"""Pages and plots, for any command."""
