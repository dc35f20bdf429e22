// Command serve is a server that stays up: it spreads each request over worker processes, lets a request
// time out without harm to the next, and replaces a worker that dies or freezes. It needs Linux.
//
// A request is a line of numbers on standard input, and its answer is their prime factors.
// That stands in for a model: the time it takes and the length of its result depend on the input.
//
//	echo 12 97 1001 | go run ./examples/serve
//
// Type requests by hand to kill a worker in between; the log gives their process ids.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

func main() {
	workers := flag.Int("workers", 3, "number of worker processes, 1 to 63")
	deadline := flag.Duration("deadline", 2*time.Second, "how long a request may take")
	stall := flag.Duration("stall", 5*time.Second, "how long a worker may hold up the others before it is replaced")
	group := flag.String("group", "", "for a worker: the group to join")
	rank := flag.Int("rank", 0, "for a worker: its rank")
	flag.Parse()
	log.SetFlags(0)
	var err error
	switch {
	case *workers < 1 || *workers > 63 || *stall <= 0:
		err = errors.New("-workers must be from 1 to 63, and -stall positive")
	case *group != "":
		err = work(*group, *rank, *workers+1, *stall)
	default:
		s := start(*workers, *stall)
		err = errors.Join(answerLines(s, *deadline, os.Stdin, os.Stdout), s.stop())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// answerLines writes a line for each that it reads: the answer, or why there is none.
func answerLines(s *server, deadline time.Duration, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, math.MaxInt) // or a long line would end the server
	for lines.Scan() {
		answer, err := answerLine(s, deadline, lines.Text())
		if err != nil {
			answer = "error: " + err.Error()
		}
		if _, err := fmt.Fprintln(out, answer); err != nil {
			return err
		}
	}
	return lines.Err()
}

func answerLine(s *server, deadline time.Duration, line string) (string, error) {
	var numbers []uint64
	for word := range strings.FieldsSeq(line) {
		n, err := strconv.ParseUint(word, 10, 64)
		if err != nil || n == 0 {
			return "", fmt.Errorf("%q is not a number from 1 to 2^64-1", word)
		}
		numbers = append(numbers, n)
	}
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	primes, err := s.ask(ctx, numbers)
	return fmt.Sprint(primes), err
}
