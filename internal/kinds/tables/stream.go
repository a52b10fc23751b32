package tables

import "github.com/allocheck/allocheck/gpu"

// A recordingStream is the stream as the table gets it. It tells the machine of each upload and copy.
type recordingStream struct {
	gpu.Stream
	m *tableMachine
}

func (s recordingStream) CopyToDevice(dst gpu.Ptr, src gpu.Pinned) error {
	err := s.Stream.CopyToDevice(dst, src)
	if err == nil {
		s.m.uploads = append(s.m.uploads, dst)
	}
	return err
}

func (s recordingStream) Copy(dst, src gpu.Ptr, size int) error {
	s.m.copies++
	return s.Stream.Copy(dst, src, size)
}
