module answer

go 1.26.0

require github.com/hybridgroup/yzma v1.33.0
