// The operations of dbn/device.py that are not matrix products. Matrices are units by examples.

struct Matrix {
    float* data;
    int rows, columns;
    long long stride;

    __device__ float& operator()(long long row, int column) const { return data[row * stride + column]; }
};

enum Finish { LINEAR, LOGISTIC, SAMPLED, SLOPE };
enum Place { CENTRE, FIRST, LAST, TAG, PLACE_SIZE };  // a row of places
constexpr int WARP = 32;

__device__ long long thread() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }

// The first lane of a warp gets the sum of all its lanes' values.
__device__ float warp_sum(float x) {
    for (int distance = WARP / 2; distance; distance /= 2) x += __shfl_down_sync(0xFFFFFFFF, x, distance);
    return x;
}

// The generator of compute/products.py, so that both devices draw the same samples.
__device__ float uniform(long long key, unsigned index) {
    unsigned x = index * 0x9E3779B9u + (unsigned)key;
    x = (x ^ (x >> 16) ^ (unsigned)(key >> 32)) * 0x7FEB352Du;
    x = (x ^ (x >> 15)) * 0x846CA68Bu;
    return ((x >> 9) + 0.5f) / (1 << 23);
}

// Copies the next minibatch's places. Each thread counts its own turns, so none has to wait for another.
extern "C" __global__ void advance(const long long* places, long long* turns, long long* minibatch, int size) {
    long long n = thread();
    if (n < size) minibatch[n] = places[++turns[n] * size + n];
}

// Neighbouring threads read neighbouring numbers, which matters most when the frames are across the bus.
extern "C" __global__ void splice(Matrix frames, const long long* places, int count, int context, Matrix out) {
    int unit = thread() % out.rows, example = thread() / out.rows;
    if (example >= out.columns) return;
    const long long* place = places + PLACE_SIZE * (example < count ? example : count - 1);
    long long t = place[CENTRE] + unit / frames.columns - context / 2;
    t = t < place[FIRST] ? place[FIRST] : t > place[LAST] ? place[LAST] : t;
    out(unit, example) = frames(t, unit % frames.columns);
}

extern "C" __global__ void finish(Matrix x, int how, const float* bias, Matrix other, const long long* places) {
    int unit = thread() / x.columns, example = thread() % x.columns;
    if (unit >= x.rows) return;
    float y = x(unit, example);
    if (how == SLOPE) y *= other(unit, example) * (1 - other(unit, example));
    else y += bias[unit];
    if (how == LOGISTIC || how == SAMPLED) y = 1 / (1 + expf(-y));
    if (how == SAMPLED) other(unit, example) = uniform(places[TAG], ((unsigned)unit << 16) + example) < y;
    x(unit, example) = y;
}

extern "C" __global__ void scale(Matrix x, const float* scales, float factor, Matrix out) {
    int unit = thread() / x.columns, example = thread() % x.columns;
    if (unit < x.rows) out(unit, example) = x(unit, example) * scales[example] * factor;
}

// The product before it has already added the gradient to the decayed velocity.
extern "C" __global__ void update(Matrix weights, Matrix velocity, float decay) {
    int output = thread() / weights.columns, input = thread() % weights.columns;
    if (output >= weights.rows) return;
    float step = velocity(output, input) - decay * weights(output, input);
    velocity(output, input) = step;
    weights(output, input) += step;
}

// The next two have a warp for each unit.
extern "C" __global__ void ascend_bias(
    float* bias, float* velocity, Matrix h, const float* scales, float rate, float momentum) {
    int unit = thread() / WARP, lane = thread() % WARP;
    if (unit >= h.rows) return;
    float gradient = 0;
    for (int example = lane; example < h.columns; example += WARP) gradient += h(unit, example) * scales[example];
    gradient = warp_sum(gradient);
    if (!lane) bias[unit] += velocity[unit] = momentum * velocity[unit] + rate * gradient;
}

extern "C" __global__ void squared_error(Matrix a, Matrix b, int count, double* totals) {
    int unit = thread() / WARP, lane = thread() % WARP;
    if (unit >= a.rows) return;
    float squares = 0;
    for (int example = lane; example < count; example += WARP) {
        float difference = a(unit, example) - b(unit, example);
        squares += difference * difference;
    }
    squares = warp_sum(squares);
    if (!lane) totals[unit] += squares;
}

// The last two have a thread for each example, as there are few states.
extern "C" __global__ void log_softmax(Matrix x) {
    long long example = thread();
    if (example >= x.columns) return;
    float top = x(0, example), total = 0;
    for (int unit = 1; unit < x.rows; unit++) top = fmaxf(top, x(unit, example));
    for (int unit = 0; unit < x.rows; unit++) total += expf(x(unit, example) - top);
    top += logf(total);
    for (int unit = 0; unit < x.rows; unit++) x(unit, example) -= top;
}

extern "C" __global__ void softmax_error(Matrix x, const long long* places, int count, double* totals) {
    long long example = thread();
    if (example >= count) return;
    long long target = places[PLACE_SIZE * example + TAG];
    totals[example] -= x(target, example);
    for (int unit = 0; unit < x.rows; unit++) x(unit, example) = (unit == target) - expf(x(unit, example));
}
