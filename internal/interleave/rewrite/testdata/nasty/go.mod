module example.com/nasty

go 1.25.0

require example.com/old v0.0.0

replace example.com/old => ./old
