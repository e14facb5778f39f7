"""Step 5: show the results as text, files and pages."""
