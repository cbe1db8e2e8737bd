"""What is stored: today's schema of each file, and every migration from an earlier one."""
