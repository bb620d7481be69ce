# What an episode's header holds besides the settings of the launch.
string name
string driver
uint64 seed
string[] tags
string policy
string model_hash
