# Where an object is being touched.
std_msgs/Header header

string object_id

# One value per mesh vertex, from 0 (free) to 1 (in contact).
float32[] contact
