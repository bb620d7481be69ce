"""What rviz is shown of a step, as plain messages. Nothing here needs a running ROS."""
