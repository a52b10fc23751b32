module github.com/allocheck/allocheck/examples

go 1.25.0

require (
	github.com/Workiva/go-datastructures v1.1.7
	github.com/acomagu/bufpipe v1.0.4
	github.com/apache/arrow-go/v18 v18.4.1
	github.com/armon/circbuf v0.0.0-20190214190532-5111143e8da2
	github.com/bytedance/gopkg v0.1.4
	github.com/cloudwego/netpoll v0.7.2
	github.com/cockroachdb/fifo v0.0.0-20240606204812-0bbfbd93a7ce
	github.com/coredhcp/coredhcp v0.0.0-20260217182248-a0841cb3038f
	github.com/djherbis/buffer v1.2.1
	github.com/djherbis/nio/v3 v3.0.1
	github.com/docker/docker v28.5.2+incompatible
	github.com/eapache/go-resiliency v1.7.0
	github.com/emirpasic/gods v1.18.1
	github.com/jackc/puddle/v2 v2.2.4
	github.com/jellydator/ttlcache/v3 v3.4.1
	github.com/lesismal/nbio v1.6.8
	github.com/libp2p/go-buffer-pool v0.1.0
	github.com/panjf2000/gnet/v2 v2.9.7
	github.com/pion/transport/v5 v5.1.5
	github.com/puzpuzpuz/xsync/v4 v4.5.2
	github.com/allocheck/allocheck v0.0.0
	github.com/smallnest/ringbuffer v0.1.1
	github.com/valyala/fasthttp v1.74.0
	golang.org/x/sync v0.22.0
	google.golang.org/grpc v1.84.1
	modernc.org/file v1.1.4
	modernc.org/memory v1.13.2
)

require (
	github.com/anishathalye/porcupine v1.3.0 // indirect
	github.com/bits-and-blooms/bitset v1.24.4 // indirect
	github.com/chappjc/logrus-prefix v0.0.0-20180227015900-3a1d64819adb // indirect
	github.com/cloudwego/gopkg v0.1.4 // indirect
	github.com/edsrzf/mmap-go v1.2.0 // indirect
	github.com/mattn/go-colorable v0.1.13 // indirect
	github.com/mattn/go-isatty v0.0.20 // indirect
	github.com/mgutz/ansi v0.0.0-20200706080929-d51e80ef957d // indirect
	github.com/nxadm/tail v1.4.11 // indirect
	github.com/remyoudompheng/bigfft v0.0.0-20230129092748-24d4a6f8daec // indirect
	github.com/rifflock/lfshook v0.0.0-20180920164130-b9218ef580f5 // indirect
	github.com/sirupsen/logrus v1.9.3 // indirect
	golang.org/x/arch v0.1.0 // indirect
	golang.org/x/crypto v0.55.0 // indirect
	golang.org/x/sys v0.47.0 // indirect
	golang.org/x/telemetry v0.0.0-20260708182218-49f421fb7959 // indirect
	golang.org/x/term v0.45.0 // indirect
	golang.org/x/text v0.41.0 // indirect
	modernc.org/fileutil v1.4.0 // indirect
	modernc.org/internal v1.1.12 // indirect
	modernc.org/mathutil v1.7.1 // indirect
)

replace github.com/allocheck/allocheck => ../
