package rendezvous

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const network = "unixpacket"

// serverRole ends the address of rank 0's listener, in every version of the protocol.
const serverRole = "meet"

// socketAddress is in the abstract namespace, so the socket vanishes with its process and leaves no file.
func socketAddress(name, role string) *net.UnixAddr {
	sum := sha256.Sum256([]byte(name))
	return &net.UnixAddr{Net: network, Name: fmt.Sprintf("@weft/%d/%x/%s", os.Geteuid(), sum[:16], role)}
}

const (
	messageBytes = 4096
	retryEvery   = 2 * time.Millisecond
	// answerWithin bounds what a live process does promptly: accept a message, or release a name.
	answerWithin = time.Second
)

func send[M Hello | reply](conn *net.UnixConn, message M, fds ...int) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if err := passCredentials(conn); err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	for wait := newRunningTimeout(answerWithin); ; {
		_ = conn.SetWriteDeadline(time.Now().Add(wait.step())) // like all deadlines, it fails only if the next use will
		// Descriptors in flight count against the sender's limit until their receivers read them.
		_, _, err = conn.WriteMsgUnix(text, rights, nil)
		if !errors.Is(err, unix.ETOOMANYREFS) && !errors.Is(err, os.ErrDeadlineExceeded) || wait.expired() {
			return err
		}
		time.Sleep(retryEvery)
	}
}

var (
	errUnreadable   = errors.New("a message from another rank is unreadable")
	errTooManyFiles = fmt.Errorf("%w: too many files are open", errUnreadable)
)

// receive reads one message. The caller owns the descriptors that came with it.
func receive[M Hello | reply](conn *net.UnixConn) (message M, fds []int, err error) {
	if err := passCredentials(conn); err != nil {
		return message, nil, err
	}
	text := make([]byte, messageBytes)
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4*(1+MaxRanks*livenessFiles)))
	n, controlBytes, flags, _, err := conn.ReadMsgUnix(text, control)
	if errors.Is(err, unix.ECONNRESET) {
		// A peer that closed with unread input resets the socket; its last messages are still queued.
		n, controlBytes, flags, _, err = conn.ReadMsgUnix(text, control)
	}
	if err != nil {
		return message, nil, err
	}
	var sender *unix.Ucred
	parts, _ := unix.ParseSocketControlMessage(control[:controlBytes]) // callers count the descriptors
	for i := range parts {
		if rights, err := unix.ParseUnixRights(&parts[i]); err == nil {
			fds = append(fds, rights...)
		} else if credentials, err := unix.ParseUnixCredentials(&parts[i]); err == nil {
			sender = credentials
		}
	}
	switch refusal := checkSender(conn, sender); {
	case n == 0:
		err = io.EOF
	case refusal != nil:
		err = refusal
	case flags&unix.MSG_CTRUNC != 0:
		err = errTooManyFiles
	case json.Unmarshal(text[:n], &message) != nil:
		err = errUnreadable
	default:
		return message, fds, nil
	}
	closeAll(fds)
	return message, nil, err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd) // Linux frees it whatever the result
		}
	}
}

// sleep reports whether the context outlasted the delay.
func sleep(ctx context.Context, delay time.Duration) bool {
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
