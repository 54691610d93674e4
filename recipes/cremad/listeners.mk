# What CREMA-D's listeners heard: the intensity that they rated, and the emotions that they voted for.
# `intensity` sets emotk beside openSMILE with a linear SVR, `intensity-encoder` adds ENCODER, and `votes` sets a model
# of the votes beside one of their majority.

LISTENERS := $(OUT)/listeners
VOTES := anger,disgust,fear,happiness,neutral,sadness
folds = --folds "$$FOLDS" $(threads)

.PHONY: intensity intensity-encoder votes
intensity: $(patsubst %,$(LISTENERS)/%.txt,intensity opensmile opensmile-spread)
	@grep -H -e '^CCC  ' -e '^intensity:' $^

intensity-encoder: $(LISTENERS)/intensity-encoder.txt
	@cat $<

votes: $(LISTENERS)/votes.txt $(LISTENERS)/majority.txt
	@cat $<

$(LISTENERS)/intensity.csv: $(OUT)/all.csv $(call settings,FOLDS)
	@mkdir -p $(@D)
	emo-xval $< --target intensity $(folds) -o $@

$(LISTENERS)/intensity-encoder.csv: $(OUT)/all.csv $(call settings,FOLDS ENCODER)
	@mkdir -p $(@D)
	emo-xval $< --target intensity --encoder "$$ENCODER" $(folds) -o $@

$(LISTENERS)/functionals.npy: $(OUT)/all.csv
	@mkdir -p $(@D)
	"$$PYTHON" $(RECIPES)cremad/opensmile_svr.py features $< $@

$(LISTENERS)/opensmile.csv: $(OUT)/all.csv $(LISTENERS)/functionals.npy $(call settings,FOLDS)
	"$$PYTHON" $(RECIPES)cremad/opensmile_svr.py predict $< $(@D)/functionals.npy $(@D) --folds "$$FOLDS"

$(LISTENERS)/opensmile-spread.csv: $(LISTENERS)/opensmile.csv
	@touch -c $@

$(LISTENERS)/intensity.txt: $(LISTENERS)/intensity.csv $(LISTENERS)/opensmile-spread.csv
	emo-results $< --against $(@D)/opensmile-spread.csv --html $(@:.txt=.html) -o $@

# Both models learn from the same clips, and are tested on them: those on which the listeners are not tied.
$(LISTENERS)/untied.csv: $(OUT)/all.csv
	@mkdir -p $(@D)
	emo-select $< --where 'vote!=' -o $@

$(LISTENERS)/votes.csv: $(LISTENERS)/untied.csv $(call settings,FOLDS)
	emo-xval $< --votes $(VOTES) $(folds) -o $@

$(LISTENERS)/majority.csv: $(LISTENERS)/untied.csv $(call settings,FOLDS)
	emo-xval $< --by vote $(folds) -o $@

$(LISTENERS)/votes.txt: $(LISTENERS)/votes.csv $(LISTENERS)/majority.csv
	emo-results $< --against $(@D)/majority.csv --html $(@:.txt=.html) -o $@

$(LISTENERS)/majority.txt: $(LISTENERS)/majority.csv
	emo-results $< --votes $(VOTES) -o $@

$(LISTENERS)/%.txt: $(LISTENERS)/%.csv
	emo-results $< -o $@
