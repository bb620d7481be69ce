# One stream's message, as its driver published it.
string stream
# Its type, such as sensor_msgs/Image, and its serialised bytes.
string type
uint8[] data
# The type's full text, unless it is one of ROS's standard types.
string definition
# A camera's calibration, if it has one.
sensor_msgs/CameraInfo[] info
# From the message's frame to the base frame: 4x4, row by row. The identity if unknown.
float64[16] pose
