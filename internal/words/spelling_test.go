package words_test

import (
	"strings"
	"testing"

	"sweepbot/internal/words"
)

func TestNearest(t *testing.T) {
	names := strings.Fields(`retry status cancel warning --smoke --evals --retries --max-tp --max-ep --fail-fast --precision isl
		dsr1-fp8-b200-sglang dsr1-fp8-b200-trt-mtp qwen3.5-bf16-mi355x-vllm llama-fp4-h200-vllm llama-fp4-h20-trt`)
	for typed, want := range map[string]string{
		"retyr":                    "retry",
		"STATS":                    "status",
		"warn":                     "warning",
		"-smoke":                   "--smoke",
		"--smok3":                  "--smoke",
		"--failfast":               "--fail-fast",
		"--prezizion":              "--precision",
		"dsr1_fp8_b200_sglang":     "dsr1-fp8-b200-sglang",
		"dsr1-fp8b200-sglang":      "dsr1-fp8-b200-sglang",
		"drs1-fp8-b200-sglnag":     "dsr1-fp8-b200-sglang",
		"dsr1-fp8-b2000-sglang":    "dsr1-fp8-b200-sglang",
		"qwn3.5-bf16-mi355x-vllm":  "qwen3.5-bf16-mi355x-vllm",
		"qwen35-bf16-mi355x-vlllm": "qwen3.5-bf16-mi355x-vllm",

		"": "", "--": "", "rebase": "", "ready": "", "--repeat": "", "--min-tp": "", "--max-dp": "", "osl": "",

		"dsr1-fp8-h200-sglang":      "",
		"dsr1-fp8-b300-sglang":      "",
		"dsr1-fp8-gb200-sglang":     "",
		"dsr1-fp4-b200-sglang":      "",
		"dsv1-fp8-b200-sglang":      "",
		"dsr1-fp8-b200-sglang-mtp":  "",
		"dsr1-fp8-b200-trt":         "",
		"dsr1-fp8-b200-trt-stp":     "",
		"qwen3.6-bf16-mi355x-vllm":  "",
		"qwen3-bf16-mi355x-vllm":    "",
		"qwen3.5v-bf16-mi355x-vllm": "",
		"qwen3.5-fp16-mi355x-vllm":  "",
		"qwen3.5-bf16-mi325x-vllm":  "",
		"llama3-fp4-h200-vllm":      "",
		"llama-nvfp4-h200-vllm":     "",
		"llama-fp4-h20-vllm":        "",
	} {
		if got := words.Nearest(typed, names); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestNearestDoesNotChooseBetweenEquals(t *testing.T) {
	if got := words.Nearest("crame", []string{"crane", "crate", "crane"}); got != "" {
		t.Errorf("got %q", got)
	}
}
