"""What the GitHub Action runs once rescuelint is installed: see action.yml."""
