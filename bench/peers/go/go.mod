module go_workloads

go 1.25
