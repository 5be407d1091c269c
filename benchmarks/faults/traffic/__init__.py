"""What applications, tools and people do during the run."""
