"""Images and the lines on them, whatever the model: opening, tones, geometry and strips."""
