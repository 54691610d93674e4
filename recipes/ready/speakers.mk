# The speaker network for diarisation. It needs PyTorch 2.9 or later, and takes about seven minutes of one core.

SPEAKER_STEPS = 4000

.PHONY: speakers
speakers: $(OUT)/speakers.h5

$(OUT)/speaker-examples.npz: $(HERE)speaker_examples.py $(call settings,CREMAD LIBRISPEECH)
	@test -f "$$CREMAD" -a -d "$$LIBRISPEECH" || { echo "Pass the manifest CREMAD=file, and LIBRISPEECH=dir." >&2; exit 1; }
	"$$PYTHON" $< "$$CREMAD" "$$LIBRISPEECH" $@

$(OUT)/speakers.h5: $(HERE)speaker_network.py $(OUT)/speaker-examples.npz
	"$$PYTHON" $^ $@ $(SPEAKER_STEPS)
