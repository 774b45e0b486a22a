/* Crashes in a method of a live object, or with an argument, in a call through a freed one. */
struct Listener {
    virtual ~Listener() = default;
    virtual void hear() = 0;
};

namespace audio {
struct Echo : Listener {
    int *volume = nullptr;
    void hear() override {
        ++*volume; /* NOLINT(clang-analyzer-core.NullDereference) */
    }
};
} // namespace audio

int main(int count, char **) {
    Listener *volatile listeners[2];
    for (auto &listener : listeners) listener = new audio::Echo;
    if (count > 1) delete listeners[0];
    listeners[0]->hear(); /* NOLINT(clang-analyzer-cplusplus.NewDelete*) */
}
