// Does what makes the JVM walk its stack, or take a signal and go on elsewhere.
public class Caught {
	static int descend(int depth) {
		return descend(depth + 1) + 1;
	}

	static int measure(int[] numbers) {
		return numbers.length;
	}

	static void fail(int depth) {
		if (depth == 0)
			throw new IllegalStateException();
		fail(depth - 1);
	}

	public static void main(String[] arguments) {
		int nulls = 0, sum = 0;

		try {
			fail(3);
		} catch (IllegalStateException error) {
			System.out.println(error.getStackTrace().length);
		}
		for (int i = 1; i <= 3000; i++) {
			try {
				sum += measure(i % 1000 == 0 ? null : new int[2]);
			} catch (NullPointerException error) {
				nulls++;
			}
		}
		System.gc();
		System.out.println(nulls);
		System.out.println(sum);
		try {
			descend(0);
		} catch (StackOverflowError error) {
			System.out.println("overflow");
		}
	}
}
