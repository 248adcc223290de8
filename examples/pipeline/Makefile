STEP = ./steps.py
SAMPLES = $(shell sed '1d; s/,.*//' samples.csv)
.SECONDARY:

variants.txt: $(SAMPLES:=.calls)
	$(STEP) merge $^ $@
genome.txt:
	$(STEP) genome 5000 $@
%.reads: genome.txt
	$(STEP) sequence $< $* $(shell sed -n 's/^$*,//p' samples.csv) $@
%.aligned: genome.txt %.reads
	$(STEP) align $^ $@
%.sorted: %.aligned
	$(STEP) sort $^ $@
%.calls: genome.txt %.sorted
	$(STEP) call $^ $@
