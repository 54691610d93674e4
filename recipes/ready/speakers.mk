# The speaker network for diarisation. It needs PyTorch 2.9 or later, and takes about eight minutes of one core.

SPEAKER_STEPS = 3200
SPEAKER_SCRIPTS := $(addprefix $(HERE),speaker_network.py speaker_crops.py)

.PHONY: speakers
speakers: $(OUT)/speakers.h5

$(OUT)/speaker-examples.npz: $(HERE)speaker_examples.py $(HERE)repitch.py $(call settings,CREMAD EMODB LIBRISPEECH)
	@test -f "$$CREMAD" -a -f "$$EMODB" -a -d "$$LIBRISPEECH" || \
		{ echo "Pass the manifests CREMAD=file and EMODB=file, and LIBRISPEECH=dir." >&2; exit 1; }
	"$$PYTHON" $< "$$CREMAD" "$$EMODB" "$$LIBRISPEECH" $@

# This also leaves the network from before EmoDB joins its training, with which recipes/calls tests on EmoDB.
$(OUT)/speakers.h5: $(SPEAKER_SCRIPTS) $(OUT)/speaker-examples.npz
	"$$PYTHON" $< $(OUT)/speaker-examples.npz $(SPEAKER_STEPS) $(OUT)/speakers-without-emodb.h5 $@
