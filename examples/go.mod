module github.com/allocheck/allocheck/examples

go 1.25.0

require (
	github.com/Workiva/go-datastructures v1.1.7
	github.com/apache/arrow-go/v18 v18.4.0
	github.com/bytedance/gopkg v0.1.4
	github.com/jackc/puddle/v2 v2.2.4
	github.com/jellydator/ttlcache/v3 v3.4.1
	github.com/allocheck/allocheck v0.0.0
	modernc.org/file v1.1.4
	modernc.org/memory v1.13.2
)

require (
	github.com/anishathalye/porcupine v1.3.0 // indirect
	github.com/edsrzf/mmap-go v1.2.0 // indirect
	github.com/remyoudompheng/bigfft v0.0.0-20230129092748-24d4a6f8daec // indirect
	golang.org/x/sync v0.16.0 // indirect
	golang.org/x/sys v0.33.0 // indirect
	golang.org/x/text v0.26.0 // indirect
	modernc.org/fileutil v1.4.0 // indirect
	modernc.org/internal v1.1.12 // indirect
	modernc.org/mathutil v1.7.1 // indirect
)

replace github.com/allocheck/allocheck => ../
