package atomicfile

import (
	"hash/crc32"
	"io"
	"os"
)

// Fingerprint tells a file's content from other content. Unlike a file's time,
// it survives a copy of the folder.
type Fingerprint struct {
	Bytes int64  `json:"bytes"`
	CRC32 uint32 `json:"crc32"`
}

// Write adds to the content.
func (f *Fingerprint) Write(p []byte) (int, error) {
	f.Bytes, f.CRC32 = f.Bytes+int64(len(p)), crc32.Update(f.CRC32, crc32.IEEETable, p)
	return len(p), nil
}

// Matches reports whether path is an ordinary file with that content.
func (f *Fingerprint) Matches(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != f.Bytes {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var found Fingerprint
	_, err = io.Copy(&found, file)
	return err == nil && found == *f
}
