"""The timeline page. Python gathers what it shows, and the scripts beside this file draw it."""
