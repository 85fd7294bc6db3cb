module cases

go 1.26

require github.com/sugarme/gotch v0.9.1
