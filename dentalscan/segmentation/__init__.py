"""CrossTooth, and the pose, numbering and border refinement around it."""
