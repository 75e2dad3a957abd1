-- The image creates the database "temporal" itself.
CREATE DATABASE temporal_visibility;
