# One reading of a taxel array, as the sensor gave it: no baseline is removed.
std_msgs/Header header

# Taxels are in row-major order. A pad that is not a grid has one row.
uint32 rows
uint32 columns

# rows * columns values each. Both shear arrays are empty if the sensor has no shear.
# Shear x points along increasing column, shear y along increasing row.
float32[] normal
float32[] shear_x
float32[] shear_y

# "N", "Pa" or "counts".
string unit
