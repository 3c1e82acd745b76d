"""What a reviewer gets: entries, clips, and exports for editors and players."""
