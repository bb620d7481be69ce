# One stream's message, as its driver published it.
string stream
# Exactly one of these five arrays holds a message.
sensor_msgs/Image[] image
sensor_msgs/CompressedImage[] compressed
sensor_msgs/PointCloud2[] cloud
sensor_msgs/Imu[] imu
nav_msgs/Odometry[] odometry
# A camera's calibration, if it has one.
sensor_msgs/CameraInfo[] info
# From the message's frame to the base frame: 4x4, row by row.
float64[16] pose
