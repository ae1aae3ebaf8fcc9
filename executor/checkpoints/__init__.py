"""What runs changed in the user's folder, and the only code that writes there."""
